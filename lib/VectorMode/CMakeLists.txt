kinase_add_layer(VectorMode Batch.cpp Calls.cpp Counterparts.cpp Rehearsal.cpp Repeats.cpp Strides.cpp
                 Variance.cpp Widener.cpp USES Tape NormalForm)
kinase_embed_bitcode(journal Journal.c -O2)
