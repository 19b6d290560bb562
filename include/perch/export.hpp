#pragma once

/// Marks what the shared library exports; every other symbol is hidden.
#define PERCH_API __attribute__((visibility("default")))
