kinase_add_layer(OpenMPLowering Constructs.cpp Regions.cpp USES Rules)
