kinase_add_layer(Restore Counts.cpp Devectorising.cpp Execution.cpp Reloading.cpp Rerolling.cpp
                 Restore.cpp Terms.cpp Unrolled.cpp USES Support)
