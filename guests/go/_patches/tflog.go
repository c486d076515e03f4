package tflog

var SetField = With
