kinase_add_layer(LoopUtilities Summary.cpp USES Rules)
