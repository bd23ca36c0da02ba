kinase_add_layer(LoopUtilities Summary.cpp Versioner.cpp USES Rules)
