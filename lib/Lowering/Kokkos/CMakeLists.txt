kinase_add_layer(KokkosLowering Scratch.cpp Views.cpp USES OpenMPLowering)
