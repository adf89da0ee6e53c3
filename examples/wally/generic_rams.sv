// The package's configuration asks for SRAM macros that it does not include. This picks Wally's own plain RAMs.
function automatic cvw::cvw_t with_generic_rams(cvw::cvw_t configuration);
  configuration.USE_SRAM = 0;
  return configuration;
endfunction
