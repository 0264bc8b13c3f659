find_package(GTest REQUIRED)
include(GoogleTest)

# voxreg_add_test(NAME SOURCES file... LIBRARIES target...) adds one GoogleTest program, whose tests
# have the label NAME.
function(voxreg_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  voxreg_compile_options(${name})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/test)
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gtest_main)
  # The code under test is optimised; optimising the tests as well would double the build time.
  target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1>)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
    PROPERTIES LABELS ${name})
endfunction()

add_subdirectory(docs)
include(library.cmake)
add_subdirectory(io)
add_subdirectory(sim)
if(NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(ros)
endif()
if(VOXREG_PROGRAMS)
  add_subdirectory(cli)
  add_subdirectory(benchmark)
endif()
if(VOXREG_HAS_PCL)
  add_subdirectory(pcl)
endif()
add_subdirectory(package)
