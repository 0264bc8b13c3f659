# JSON, progress and trajectory scoring, which the benchmark shares with the command.
add_library(voxreg_reporting STATIC json.cpp progress_bar.cpp trajectory_error.cpp trajectory_svg.cpp)
voxreg_compile_options(voxreg_reporting)
target_link_libraries(voxreg_reporting PUBLIC voxreg_io)

add_executable(voxreg_cli
  align.cpp cloud_report.cpp cluster.cpp command_line.cpp drive.cpp drive_flags.cpp drive_report.cpp
  files.cpp info.cpp localize.cpp main.cpp map.cpp merged_cloud.cpp odometry.cpp posed_scans.cpp
  refine.cpp registration_flags.cpp saved_map.cpp scan_timing.cpp)
set_target_properties(voxreg_cli PROPERTIES OUTPUT_NAME voxreg)
voxreg_compile_options(voxreg_cli)
target_link_libraries(voxreg_cli PRIVATE voxreg_reporting CLI11::CLI11 Threads::Threads)
# Parsing a command line takes no time; optimising CLI11 does.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -Og)
