var s=async()=>({statusCode:200,body:"a"});export{s as handler};
//# sourceMappingURL=index.mjs.map
