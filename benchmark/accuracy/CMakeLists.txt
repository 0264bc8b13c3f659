add_executable(voxreg-accuracy
  main.cpp pair_sets.cpp pair_trials.cpp sequence_trials.cpp sequences.cpp study.cpp
  uncertainty_trials.cpp)
voxreg_compile_options(voxreg-accuracy)
target_link_libraries(voxreg-accuracy PRIVATE voxreg::voxreg voxreg_reporting voxreg_sim CLI11::CLI11)
voxreg_compile_together(voxreg-accuracy .)
# Optimising CLI11 further takes long, and the library does the work.
target_compile_options(voxreg-accuracy PRIVATE -O1)
