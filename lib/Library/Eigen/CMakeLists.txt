kinase_add_layer(Eigen Eigen.cpp USES Library)

kinase_embed_variants(eigenRules Rules.c fi di ei fl dl el)
