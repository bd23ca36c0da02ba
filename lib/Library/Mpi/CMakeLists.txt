kinase_add_layer(Mpi Conduct.cpp Mpi.cpp Refusals.cpp Routines.cpp Session.cpp Shapes.cpp
                 Trails.cpp USES Library)

kinase_embed_bitcode(mpich Runtime.c -O1)
kinase_embed_bitcode(mpichPreparations Preparations.c -O1)
kinase_embed_bitcode(mpichStart Start.c -O1)
kinase_embed_bitcode(openMpi Runtime.c -O1 -DOPEN_MPI)
kinase_embed_bitcode(openMpiPreparations Preparations.c -O1 -DOPEN_MPI)
kinase_embed_bitcode(openMpiStart Start.c -O1 -DOPEN_MPI)
