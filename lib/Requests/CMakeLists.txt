kinase_add_layer(Requests ChosenFunctions.cpp Exposure.cpp Hints.cpp Interface.cpp Prototypes.cpp
                 Replacement.cpp Request.cpp RequestOperands.cpp RequestReader.cpp Requests.cpp
                 SplitRequests.cpp TypedInterface.cpp UnneededOutputs.cpp Watches.cpp
                 USES Kernels)
