kinase_add_layer(LoopUtilities Summary.cpp Versioner.cpp USES Rules)
kinase_add_layer(Loops Gathering.cpp USES Analysis)
