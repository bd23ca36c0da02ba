kinase_add_layer(OpenMPLowering Atomics.cpp Constructs.cpp Regions.cpp USES Rules)
