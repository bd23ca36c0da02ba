kinase_add_layer(Fftw Arrays.cpp Fftw.cpp Reach.cpp USES Library)

kinase_embed_bitcode(fftwDouble Runtime.c -O2)
kinase_embed_bitcode(fftwSingle Runtime.c -O2 -DSINGLE)
kinase_embed_bitcode(fftwLong Runtime.c -O2 -DLONG)
