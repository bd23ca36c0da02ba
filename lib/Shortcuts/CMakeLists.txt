kinase_add_layer(Shortcuts Conditions.cpp Copies.cpp Folding.cpp Hazards.cpp Kinks.cpp Plan.cpp
                 Relations.cpp Saturation.cpp Searches.cpp Shortcuts.cpp Sides.cpp Speculation.cpp
                 Substitutes.cpp Trial.cpp USES Analysis)
kinase_embed_bitcode(trialLog TrialLog.c -O2)
