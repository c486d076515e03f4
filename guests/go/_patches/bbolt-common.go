package common

const MaxMapSize, MaxAllocSize = 1<<31 - 1, 1<<28 - 1
