kinase_add_layer(Forward Tangent.cpp Trace.cpp USES Shadow)
