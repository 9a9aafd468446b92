cmake_minimum_required(VERSION 3.25)
project(mean_age LANGUAGES CXX)

find_package(privet 0.1 REQUIRED)

add_executable(mean_age mean_age.cc)
target_link_libraries(mean_age PRIVATE privet::privet)
