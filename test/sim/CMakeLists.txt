voxreg_add_test(sim_test SOURCES simulator_test.cpp LIBRARIES voxreg_sim)
