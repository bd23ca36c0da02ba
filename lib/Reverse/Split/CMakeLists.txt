kinase_add_layer(Split Calls.cpp Captures.cpp Recording.cpp Replay.cpp Sweeps.cpp Tape.cpp Teams.cpp
                 USES Reverse)
kinase_embed_bitcode(splitLog Log.c -O2)
