/* Tenon: SIMD, multithreaded join kernels with Apache Spark's join types.
 *
 * The library never prints and never exits. A call that fails returns a status, leaves a message in
 * its context, and frees what it allocated. */
#ifndef TENON_TENON_H
#define TENON_TENON_H

#include <tenon/context.h>
#include <tenon/join.h>
#include <tenon/join_many.h>
#include <tenon/join_stream.h>
#include <tenon/options.h>
#include <tenon/table.h>
#include <tenon/table_join.h>

#endif
