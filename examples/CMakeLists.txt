# A project of its own, to copy from: cmake -S examples -B FOLDER -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.22)
project(voxreg_examples LANGUAGES CXX)

if(NOT TARGET voxreg::voxreg)
  find_package(voxreg 0.2 REQUIRED)
endif()

add_executable(native native.cpp)
target_link_libraries(native PRIVATE voxreg::voxreg)

add_executable(filter_register_cluster filter_register_cluster.cpp)
target_link_libraries(filter_register_cluster PRIVATE voxreg::voxreg voxreg::io)

if(TARGET voxreg::pcl)
  enable_language(C) # PCL's io component looks for MPI through VTK.
  find_package(PCL REQUIRED QUIET COMPONENTS io filters registration)
  add_executable(pcl_pipeline pcl_pipeline.cpp)
  target_link_libraries(pcl_pipeline PRIVATE voxreg::pcl pcl_io pcl_filters)

  add_executable(registration_factory registration_factory.cpp)
  target_link_libraries(registration_factory PRIVATE voxreg::pclomp voxreg::fast_gicp pcl_io
    pcl_registration)
endif()

find_package(Ceres 2.1 QUIET)
if(Ceres_FOUND)
  add_executable(ceres_factor ceres_factor.cpp)
  target_link_libraries(ceres_factor PRIVATE voxreg::voxreg voxreg::io Ceres::ceres)
endif()

# It calls the CUDA runtime and has no kernel, so the C++ compiler builds it.
find_package(CUDAToolkit QUIET)
if(CUDAToolkit_FOUND)
  add_executable(device_input device_input.cpp)
  target_link_libraries(device_input PRIVATE voxreg::voxreg CUDA::cudart_static)
endif()
