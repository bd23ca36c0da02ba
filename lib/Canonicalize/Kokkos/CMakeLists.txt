kinase_add_layer(KokkosForm Scratch.cpp Views.cpp USES OpenMPForm)
