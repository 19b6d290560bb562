#pragma once

/* The version of these headers, for #if. perch_version() gives that of the library. */
#define PERCH_VERSION_MAJOR 0
#define PERCH_VERSION_MINOR 1
#define PERCH_VERSION_PATCH 0
