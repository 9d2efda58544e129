cmake_minimum_required(VERSION 3.21)
project(simulator LANGUAGES CXX)

find_package(cascade REQUIRED)
add_executable(simulator simulator.cpp)
target_link_libraries(simulator PRIVATE cascade::cascade)
