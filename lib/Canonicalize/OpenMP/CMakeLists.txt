kinase_add_layer(OpenMPForm Atomics.cpp Constructs.cpp Regions.cpp USES Rules)
