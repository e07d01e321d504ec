# Each C++ library comes from the system if it is there, and otherwise from a pinned download.

include(FetchContent)

set(install_hint "sudo apt-get install g++ git python3-dev python3-venv libhwy-dev libeigen3-dev libfmt-dev \
nlohmann-json3-dev libprotozero-dev")

function(download name repository tag)
  # FetchContent's own failure would not say what to install.
  execute_process(COMMAND ${CMAKE_COMMAND} -E env GIT_TERMINAL_PROMPT=0 git ls-remote --exit-code ${repository} ${tag}
                  RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET TIMEOUT 30)
  if(failed)
    message(FATAL_ERROR "Sampan needs ${name}, which is not installed and could not be downloaded from "
                        "${repository}. On Debian or Ubuntu, run:\n  ${install_hint}")
  endif()
  # A folder that does not exist keeps FetchContent from adding the project, with its tests and install rules.
  FetchContent_Declare(${name} GIT_REPOSITORY ${repository} GIT_TAG ${tag} GIT_SHALLOW ON SOURCE_SUBDIR none)
  FetchContent_MakeAvailable(${name})
  set(source ${${name}_SOURCE_DIR} PARENT_SCOPE)
endfunction()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter OPTIONAL_COMPONENTS Development.Module)
if(SAMPAN_PYTHON AND NOT Python_Development.Module_FOUND)
  message(FATAL_ERROR "Sampan needs Python's headers. On Debian or Ubuntu, run:\n  ${install_hint}")
endif()

find_package(OpenMP REQUIRED COMPONENTS CXX)

find_package(fmt 9 CONFIG QUIET)
if(NOT fmt_FOUND)
  download(fmt https://github.com/fmtlib/fmt.git 9.1.0)
  add_subdirectory(${source} fmt EXCLUDE_FROM_ALL)
endif()

find_package(hwy 1.0.3 CONFIG QUIET)
if(NOT hwy_FOUND)
  download(highway https://github.com/google/highway.git 1.0.3)
  foreach(part CONTRIB EXAMPLES INSTALL TESTS)
    set(HWY_ENABLE_${part} OFF CACHE BOOL "")
  endforeach()
  set(BUILD_TESTING OFF CACHE BOOL "")
  add_subdirectory(${source} highway EXCLUDE_FROM_ALL)
  add_library(hwy::hwy ALIAS hwy)
endif()

find_package(Eigen3 CONFIG QUIET)
if(NOT Eigen3_FOUND)
  download(eigen https://gitlab.com/libeigen/eigen.git 3.4.0)
  add_library(Eigen3::Eigen INTERFACE IMPORTED)
  target_include_directories(Eigen3::Eigen INTERFACE ${source})
endif()

find_package(nlohmann_json 3.11 CONFIG QUIET)
if(NOT nlohmann_json_FOUND)
  download(json https://github.com/nlohmann/json.git v3.11.2)
  add_library(nlohmann_json::nlohmann_json INTERFACE IMPORTED)
  target_include_directories(nlohmann_json::nlohmann_json INTERFACE ${source}/single_include)
endif()

find_path(protozero_headers protozero/pbf_reader.hpp)
if(NOT protozero_headers)
  download(protozero https://github.com/mapbox/protozero.git v1.7.1)
  set(protozero_headers ${source}/include)
endif()
add_library(protozero INTERFACE IMPORTED)
target_include_directories(protozero INTERFACE ${protozero_headers})
