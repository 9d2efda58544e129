# A host with an Eigen of its own, in another configuration, and flags that change Eigen's ABI.
cmake_minimum_required(VERSION 3.21)
project(host LANGUAGES CXX)

if(CASCADE_SOURCE)
  add_subdirectory(${CASCADE_SOURCE} cascade)
else()
  find_package(cascade 0.1 REQUIRED)
endif()
find_package(Eigen3 REQUIRED PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)
add_executable(host host.cpp)
target_link_libraries(host PRIVATE cascade::cascade Eigen3::Eigen)
target_compile_definitions(host PRIVATE EIGEN_DEFAULT_TO_ROW_MAJOR EIGEN_MAX_ALIGN_BYTES=128)
target_compile_options(host PRIVATE -Wall -Wextra -Wpedantic -Werror ${HOST_FLAGS})
