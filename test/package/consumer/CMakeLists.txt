# A consumer that enables C++ alone. REQUEST holds more arguments for find_package.
cmake_minimum_required(VERSION 3.22)
project(consumer CXX)

find_package(voxreg ${REQUEST} REQUIRED)
find_package(voxreg ${REQUEST} REQUIRED) # As when a dependency has asked for it too.

set(targets voxreg)
if(EXPECT_PCL)
  list(APPEND targets pcl fast_gicp pclomp)
  # The consumer's own search comes after voxreg's.
  find_package(PCL REQUIRED QUIET COMPONENTS common filters)
elseif(TARGET voxreg::pcl OR TARGET pcl_common)
  message(FATAL_ERROR "PCL was brought in")
endif()

foreach(target ${targets})
  add_executable(through_${target} headers.cpp)
  target_link_libraries(through_${target} PRIVATE voxreg::${target})
  target_compile_definitions(through_${target} PRIVATE
    EXPECT_FAST_GICP=$<STREQUAL:${target},fast_gicp> EXPECT_PCLOMP=$<STREQUAL:${target},pclomp>)
endforeach()

# As ament_target_dependencies links: a drop-in comes only if it was asked for.
if(EXPECT_PCL)
  find_package(voxreg REQUIRED COMPONENTS pclomp)
endif()
add_executable(through_variables headers.cpp)
target_link_libraries(through_variables PRIVATE ${voxreg_TARGETS})
target_compile_definitions(through_variables PRIVATE EXPECT_FAST_GICP=0 EXPECT_PCLOMP=${EXPECT_PCL})
