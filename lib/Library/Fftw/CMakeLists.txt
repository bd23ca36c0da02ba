kinase_add_layer(Fftw Arrays.cpp Fftw.cpp USES Library)

kinase_embed_bitcode(KinaseFftw fftwDouble Runtime.c -O2 -DREAL=double -DPREFIX=fftw_)
kinase_embed_bitcode(KinaseFftw fftwSingle Runtime.c -O2 -DREAL=float -DPREFIX=fftwf_)
kinase_embed_bitcode(KinaseFftw fftwLong Runtime.c -O2 "-DREAL=long double" -DPREFIX=fftwl_)
