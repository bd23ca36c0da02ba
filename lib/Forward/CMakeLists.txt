kinase_add_layer(Forward Tangent.cpp USES Shadow)
