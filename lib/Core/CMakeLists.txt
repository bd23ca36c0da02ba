kinase_add_layer(Core AliasScopes.cpp Derivative.cpp Facts.cpp Interleaving.cpp Intrinsics.cpp
                 USES Support)
