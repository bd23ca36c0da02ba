kinase_add_layer(Loops Argmin.cpp Batch.cpp Counterparts.cpp Coverage.cpp EntryTest.cpp Extents.cpp Fusion.cpp Gathering.cpp
                 Hoisting.cpp Jam.cpp Lanes.cpp Outliner.cpp Plan.cpp Ragged.cpp Reductions.cpp Rows.cpp Segments.cpp
                 Splitting.cpp Summary.cpp Temporaries.cpp Unmasking.cpp Variance.cpp
                 Versioner.cpp Views.cpp Widener.cpp USES Rules)
