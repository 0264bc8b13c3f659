add_executable(voxreg_cli
  align.cpp cloud_report.cpp cluster.cpp command_line.cpp drive_report.cpp files.cpp info.cpp
  main.cpp map.cpp odometry.cpp registration_flags.cpp)
set_target_properties(voxreg_cli PROPERTIES OUTPUT_NAME voxreg)
voxreg_compile_options(voxreg_cli)
target_link_libraries(voxreg_cli PRIVATE voxreg_io CLI11::CLI11 Threads::Threads)
# Parsing a command line takes no time; optimising CLI11 does.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -Og)
