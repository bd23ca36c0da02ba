kinase_add_layer(Reverse AdjointRules.cpp Adjoints.cpp EarlyAdjoints.cpp Gradient.cpp Mirror.cpp
                 ThreadOrder.cpp Windows.cpp USES VectorMode)
add_subdirectory(Split)
