# Cuts the code out of the README and the docs, for tests to include as it stands. A page's second
# C++ block becomes PAGE_2.cpp.inc, and likewise for CMake. Lines that run `voxreg` with real
# arguments go to commands.inc.

set(folder ${PROJECT_BINARY_DIR}/doc_code)
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})

set(blocks "")
set(commands "")
foreach(page ${pages})
  get_filename_component(name ${page} NAME_WE)
  file(READ ${page} text)
  foreach(language cpp cmake)
    set(rest "${text}")
    set(number 0)
    while(rest MATCHES "```${language}\n([^`]*)```(.*)")
      set(code "${CMAKE_MATCH_1}")
      set(rest "${CMAKE_MATCH_2}")
      math(EXPR number "${number} + 1")
      list(APPEND blocks ${name}_${number}.${language}.inc)
      file(CONFIGURE OUTPUT ${folder}/${name}_${number}.${language}.inc CONTENT "@code@" @ONLY)
    endwhile()
  endforeach()
  # A synopsis has a placeholder in capitals, or an option in brackets.
  file(STRINGS ${page} lines REGEX "^    voxreg [^A-Z[]*$")
  foreach(line ${lines})
    string(APPEND commands "\"${line}\",\n")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT ${folder}/commands.inc CONTENT "@commands@" @ONLY)

add_library(voxreg_doc_code INTERFACE)
target_include_directories(voxreg_doc_code SYSTEM INTERFACE ${folder})

voxreg_add_test(docs_test SOURCES docs_test.cpp LIBRARIES voxreg voxreg::io voxreg_doc_code voxreg_sim)
add_test(NAME Docs.EveryBlockOfCodeIsInATest
  COMMAND sh -c [[for block; do grep -rqF "$block" . || { echo "No test has $block"; exit 1; }; done]]
    sh ${blocks}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/test)
