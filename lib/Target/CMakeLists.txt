kinase_add_layer(Target Host.cpp Target.cpp VectorMath.cpp USES Analysis Core Rules)
kinase_embed_bitcode(hostRuntime HostRuntime.c -O2)
kinase_embed_bitcode(handoverRuntime Handover.c -O2)
add_subdirectory(Nvptx)
