kinase_add_layer(Lanes Batch.cpp Calls.cpp Counterparts.cpp Rehearsal.cpp Repeats.cpp Strides.cpp
                 Variance.cpp Widener.cpp USES Tape Canonicalize)
kinase_embed_bitcode(KinaseLanes journal Journal.c -O2)
