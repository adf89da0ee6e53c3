// Rocket keeps floating-point registers in Berkeley HardFloat's recoded form: an exponent one bit
// wider, whose top bits name the class, and subnormals held normalised. These give the IEEE bits.
package hardfloat;
  function automatic bit [31:0] ieee_single(input bit [32:0] recoded);
    bit [8:0] exponent = recoded[31:23];
    bit [23:0] subnormal = {1'b1, recoded[22:0]} >> (9'd130 - exponent);
    if (exponent[8:6] == 3'b000) return {recoded[32], 31'b0};
    if (exponent[8:6] == 3'b110) return {recoded[32], 8'hff, 23'b0};
    if (exponent[8:6] == 3'b111) return {recoded[32], 8'hff, recoded[22:0]};
    if (exponent < 9'd130) return {recoded[32], 8'b0, subnormal[22:0]};
    return {recoded[32], 8'(exponent - 9'd129), recoded[22:0]};
  endfunction

  // A NaN holds a recoded single in bits 31, 52 and 30:0, whether or not it is properly boxed.
  function automatic bit [63:0] ieee(input bit [64:0] recoded);
    bit [11:0] exponent = recoded[63:52];
    bit [52:0] subnormal = {1'b1, recoded[51:0]} >> (12'd1026 - exponent);
    if (exponent[11:9] == 3'b000) return {recoded[64], 63'b0};
    if (exponent[11:9] == 3'b110) return {recoded[64], 11'h7ff, 52'b0};
    if (exponent[11:9] == 3'b111)
      return {recoded[64], 11'h7ff, recoded[51:32], ieee_single({recoded[31], recoded[52], recoded[30:0]})};
    if (exponent < 12'd1026) return {recoded[64], 11'b0, subnormal[51:0]};
    return {recoded[64], 11'(exponent - 12'd1025), recoded[51:0]};
  endfunction
endpackage
