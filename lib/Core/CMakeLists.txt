kinase_add_layer(Core Derivative.cpp Facts.cpp Intrinsics.cpp LaneMarks.cpp Threads.cpp Twins.cpp
                 USES Support)
