import {x} from "./util"; export const handler=async()=>({statusCode:200,body:x})
