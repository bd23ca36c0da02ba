kinase_add_layer(Shortcuts Conditions.cpp Folding.cpp Hazards.cpp Plan.cpp Relations.cpp
                 Searches.cpp Shortcuts.cpp Sides.cpp Speculation.cpp Trial.cpp USES Analysis)
kinase_embed_bitcode(KinaseShortcuts trialLog TrialLog.c -O2)
