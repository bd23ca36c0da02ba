kinase_add_layer(Core AliasScopes.cpp Derivative.cpp Facts.cpp Intrinsics.cpp USES Support)
