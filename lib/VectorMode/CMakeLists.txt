kinase_add_layer(VectorMode Batch.cpp Calls.cpp Rehearsal.cpp Repeats.cpp Strides.cpp
                 USES Tape NormalForm)
kinase_embed_bitcode(journal Journal.c -O2)
