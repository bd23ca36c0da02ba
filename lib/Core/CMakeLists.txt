kinase_add_layer(Core Derivative.cpp Facts.cpp Intrinsics.cpp LaneMarks.cpp Threads.cpp Trials.cpp
                 Twins.cpp USES Support)
