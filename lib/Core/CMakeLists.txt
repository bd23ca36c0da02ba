kinase_add_layer(Core Derivative.cpp Facts.cpp Intrinsics.cpp USES Support)
