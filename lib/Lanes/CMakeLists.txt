kinase_add_layer(Lanes Batch.cpp Calls.cpp Counterparts.cpp Repeats.cpp Strides.cpp Variance.cpp Widener.cpp USES Tape)
