cmake_minimum_required(VERSION 3.20)
project(cascade VERSION 0.1.0 LANGUAGES CXX)

option(CASCADE_PYTHON "Build the Python module" ${SKBUILD})

if(NOT CMAKE_BUILD_TYPE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
# Only the multiply-adds that the kernels ask for are fused, so every tile shape rounds alike.
add_compile_options(-Wall -Wextra -ffp-contract=off)

find_package(Threads REQUIRED)
add_subdirectory(cpp)

if(CASCADE_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB binding_sources CONFIGURE_DEPENDS bindings/*.cpp)
  pybind11_add_module(_core NO_EXTRAS ${binding_sources})
  target_compile_options(_core PRIVATE -O1)  # it is only glue
  target_compile_definitions(_core PRIVATE CASCADE_VERSION="${PROJECT_VERSION}")
  # Parsing pybind11 takes longer than compiling any one of these files.
  set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 4)
  target_link_libraries(_core PRIVATE cascade_core)
  install(TARGETS _core DESTINATION cascade)
endif()
