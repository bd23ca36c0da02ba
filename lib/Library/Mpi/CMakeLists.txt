kinase_add_layer(Mpi Conduct.cpp Mpi.cpp Refusals.cpp Routines.cpp Session.cpp Shapes.cpp
                 Trails.cpp USES Library)

kinase_embed_bitcode(KinaseMpi mpich Runtime.c -O1)
kinase_embed_bitcode(KinaseMpi mpichPreparations Preparations.c -O1)
kinase_embed_bitcode(KinaseMpi mpichStart Start.c -O1)
kinase_embed_bitcode(KinaseMpi openMpi Runtime.c -O1 -DOPEN_MPI)
kinase_embed_bitcode(KinaseMpi openMpiPreparations Preparations.c -O1 -DOPEN_MPI)
kinase_embed_bitcode(KinaseMpi openMpiStart Start.c -O1 -DOPEN_MPI)
