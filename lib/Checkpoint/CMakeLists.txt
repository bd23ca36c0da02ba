kinase_add_layer(Checkpoint Budget.cpp Driver.cpp Logs.cpp Untaped.cpp USES Shadow)
kinase_embed_bitcode(checkpointRuntime Runtime.c -Os -fexceptions)
