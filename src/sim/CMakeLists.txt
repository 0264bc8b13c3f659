add_library(voxreg_sim STATIC motion.cpp sensor.cpp simulator.cpp world.cpp)
voxreg_compile_options(voxreg_sim)
target_include_directories(voxreg_sim PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(voxreg_sim PUBLIC Eigen3::Eigen)

# Makes data/sample, and the runs that odometry is compared on. Not installed.
add_executable(voxreg-simulate make_scans.cpp)
voxreg_compile_options(voxreg-simulate)
target_link_libraries(voxreg-simulate PRIVATE voxreg_sim voxreg_io)
